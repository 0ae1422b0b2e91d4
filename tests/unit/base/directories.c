#include "unit/unit.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"

static void expect_names(const char *directory, const char *wanted)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_BUFFER struct buffer joined = {0};
    assert_true(directory_list(directory, &names));
    strings_join(&names, " ", &joined);
    assert_string_equal(buffer_text(&joined), wanted);
}

static void a_tree_goes_without_what_its_links_lead_to(void **state)
{
    (void)state;
    char top[] = "/tmp/kuntur-directories-XXXXXX";
    struct error err;
    assert_true(mkdtemp(top) && chdir(top) == 0);
    assert_true(directory_make("tree/deep", 0700, &err) && directory_make("kept/.inner", 0700, &err));
    assert_true(file_replace("tree/File", bytes_of_text("x"), 0400, &err));
    assert_true(symlink("../kept", "tree/link") == 0 && symlink("kept", "alias") == 0);
    expect_names("tree", "File deep link");

    assert_true(directory_remove("tree") && directory_remove("alias") && directory_remove("missing"));
    expect_names(".", "kept");
    expect_names("kept", ".inner");

    assert_true(chdir("/") == 0 && directory_remove(top));
    assert_false(directory_list(top, &(struct strings){0}));
    assert_int_equal(errno, ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tree_goes_without_what_its_links_lead_to)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
