/* kuntur-backup, which 'kuntur backup' runs: a program apart, so that no other command loads SQLite. */
#include <stdio.h>

#include "backup/backup.h"

int main(int argc, char **argv)
{
    bool restores = argc == 3 && text_equal(argv[1], "restore");
    if (argc != 3 || (!restores && !text_equal(argv[1], "take"))) {
        (void)fputs("kuntur-backup is started by 'kuntur backup'\n", stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    AUTO_BUFFER struct buffer report = {0};
    CLEANUP(config_free) struct config *config = config_load("SCHEDD", &err);
    bool is_done = config && (restores ? backup_restore : backup_take)(config, argv[2], &report, &err);
    (void)fputs(buffer_text(&report), stdout);
    if (!is_done)
        (void)fprintf(stderr, "ERROR: %s\n", err.text);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
