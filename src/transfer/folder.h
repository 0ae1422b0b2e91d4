/* folder.h: writes incoming files, under their own names, into a directory that nobody else is using. Only
 * files and directories are ever made there, so no name can lead out of it. */
#pragma once

#include "transfer/receiver.h"

/* The first member of a sink that adds to it. */
struct folder {
    struct sink sink;
    const char *root;

    /* The file being written. */
    char *path, *name;
    int fd;
};

/* Borrows the root. The sink's calls are the three below. */
struct folder folder_of(const char *root);
void folder_release(struct folder *folder);

bool folder_add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err);
bool folder_begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err);
bool folder_end_file(struct sink *sink, bool is_whole, struct error *err);

/* Makes the directories that lead to a name. */
bool folder_make_parents(const char *root, const char *name, struct error *err);
