/* parcel.h: what the two ends of a stream say to each other. The values travel: append only.
 *
 * Words are strings one after another, each with its NUL.
 */
#pragma once

enum stream_purpose {
    STREAM_TAIL,  /* ends at the owner's agent on the machine */
    STREAM_SHELL, /* ends at a process of the job */
};

enum parcel_kind {
    /* From a job's process to its execute daemon. The number is the stream that it was started for, or 0 for
     * condor_chirp. The words are the job's cookie, and then condor_chirp's request. */
    PARCEL_CALL,
    PARCEL_READY,
    /* For a tail, the number is the most bytes, and the words are "follow" or "once" and then the files.
     * For a shell, the number is a window's size, and the words are enum shell_word. */
    PARCEL_REQUEST,
    PARCEL_DATA,
    PARCEL_ERROR_DATA,
    PARCEL_END,    /* of the data that goes towards the job, or that condor_chirp sends */
    PARCEL_CREDIT, /* so much more input may be sent */
    PARCEL_WINDOW,
    PARCEL_SIGNAL,
    /* The last, with an exit status. The far end then waits for the caller to hang up, since a connection
     * that is closed first may lose what it still held. */
    PARCEL_EXIT,

    /* These stay on one host, between a container and its supervisor. */
    PARCEL_LAUNCHER,
    PARCEL_DESCRIPTOR,
    PARCEL_VARIABLES,
    PARCEL_DIAL,
    PARCEL_ENTER,
};

enum shell_word {
    SHELL_TERMINAL, /* its type, or "" for pipes */
    SHELL_CHOICES,  /* shells, between commas */
    SHELL_COMMAND,  /* "" for a login shell */
    SHELL_WORD_COUNT
};

/* The names of files to tail begin with one of these. */
#define TAIL_OUTPUT "1"
#define TAIL_ERROR "2"
#define TAIL_NAMED "/"

enum chirp_right {
    CHIRP_READS = 1 << 0,
    CHIRP_UPDATES = 1 << 1,
    CHIRP_DELAYED = 1 << 2,
    CHIRP_FILES = 1 << 3,
};

enum {
    PARCEL_DATA_BYTES = 32 << 10,
    /* A shell's input is sent on credit, each parcel costing its size and this much. All of it fits in what a
     * daemon holds, so sending never waits, and a signal gets past input that nobody reads. */
    PARCEL_OVERHEAD = 16,
    STREAM_INPUT_CREDIT = 256 << 10,
    STREAM_HELD_BYTES = 2 * STREAM_INPUT_CREDIT,
    /* A window's size is its rows, shifted by this, and its columns. */
    WINDOW_ROWS_SHIFT = 16,
};

/* Names a file in the sandbox, which has two lines: the execute daemon's socket, and the job's cookie. */
#define CHIRP_CONFIG_VARIABLE "_CONDOR_CHIRP_CONFIG"
#define SANDBOX_CHIRP_CONFIG ".chirp.config"
