/* Any words as an operation of condor_chirp's. None can reach a file: they have no slash, and start at what
 * is no directory. */
#include <assert.h>
#include <sys/socket.h>

#include "base/file.h"
#include "job_files/chirp_files.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    int ends[2];
    if (memchr(data, '/', size) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        return 0;
    AUTO_LINE struct line served = line_of(ends[0]), caller = line_of(ends[1]);
    AUTO_STRINGS struct strings words = {0};
    parcel_read_words((struct bytes){data, size}, &words);
    struct error err;
    bool is_done = chirp_files_serve(&served, NULL_FILE, words.items, words.count, &err);

    /* The caller is told to go ahead only if the words were sound. */
    struct parcel parcel;
    bool is_ready = line_expect(&caller, PARCEL_READY, &parcel, &(struct error){0});
    assert(!is_done && is_ready == (err.os_errno != 0));
    return 0;
}
