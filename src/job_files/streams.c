#include "job_files/streams.h"

#include <errno.h>
#include <pthread.h>

#include "job_files/chirp_files.h"
#include "job_files/tail.h"

struct stream {
    struct line line;
    bool is_tail;
    struct strings words; /* the order's texts, and then those of its request */
};

static void stream_free(struct stream *stream)
{
    line_close(&stream->line);
    strings_release(&stream->words);
    free(stream);
}

static void *serve(void *context)
{
    struct stream *stream = context;
    char **words = stream->words.items;
    struct error err;
    if (stream->is_tail
            ? tail_serve(&stream->line, &(struct msg_serve_tail){words[0], words[1], words[2], words[3]},
                         &err)
            : chirp_files_serve(&stream->line, words[0], words + 1, stream->words.count - 1, &err))
        line_finish(&stream->line, EXIT_SUCCESS);
    else
        line_fail(&stream->line, &err);
    stream_free(stream);
    return NULL;
}

void streams_serve(const struct message *order, int fd)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){.line = line_of(fd), .is_tail = order->type == MSG_SERVE_TAIL};
    if (stream->is_tail) {
        strings_add(&stream->words, order->serve_tail.sandbox);
        strings_add(&stream->words, order->serve_tail.directory);
        strings_add(&stream->words, order->serve_tail.output);
        strings_add(&stream->words, order->serve_tail.error);
    } else {
        strings_add(&stream->words, order->serve_chirp.directory);
        parcel_read_words(order->serve_chirp.request, &stream->words);
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, stream) == 0)
        (void)pthread_detach(thread);
    else
        stream_free(stream);
}
