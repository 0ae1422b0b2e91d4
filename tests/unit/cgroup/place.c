/* Finding a process's cgroup on the kinds of host that there are. */
#include "cgroup/place.h"

#include "cgroup/files.h"
#include "unit/unit.h"

#define UNIFIED(root) "30 24 0:26 " root " /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define LEGACY(names) "31 24 0:27 / /cg/" names " rw - cgroup cgroup rw," names "\n"

static void check(const char *membership, const char *mounts, const char *wanted)
{
    AUTO_PLACE struct cgroup_place place = {0};
    struct error err;
    assert_int_equal(cgroup_place_find(membership, mounts, &place, &err), wanted != NULL);
    AUTO_FREE char *text = cgroup_place_print(&place);
    AUTO_PLACE struct cgroup_place parsed = cgroup_place_parse(text);
    assert_int_equal(parsed.version, place.version);
    if (!wanted)
        return;
    AUTO_BUFFER struct buffer found = {0};
    buffer_printf(&found, "v%d", parsed.version);
    CGROUP_PLACE_FOREACH (i, &parsed)
        buffer_printf(&found, " %s", parsed.paths[i]);
    assert_string_equal(found.data, wanted);
}

static void version_2_is_found_also_in_containers(void **state)
{
    (void)state;
    check("0::/system.slice/a:b.service\n", UNIFIED("/"), "v2 /sys/fs/cgroup/system.slice/a:b.service");
    check("0::/\n", UNIFIED("/"), "v2 /sys/fs/cgroup");
    check("0::/box/inner\n", UNIFIED("/") UNIFIED("/box"), "v2 /sys/fs/cgroup/inner");
    check("0::/boxes\n", UNIFIED("/box"), NULL);
    check("0::/../outside\n", UNIFIED("/"), NULL);
    check("", "", NULL);
}

static void version_1_wins_where_it_has_the_memory_controller(void **state)
{
    (void)state;
    const char *membership = "5:cpuset:/s\n4:memory:/m\n3:cpu,cpuacct:/c\n2:freezer:/\n0::/u\n";
    check(membership, UNIFIED("/") LEGACY("memory") LEGACY("cpu,cpuacct") LEGACY("cpuset") LEGACY("freezer"),
          "v1 /cg/memory/m /cg/cpu,cpuacct/c /cg/freezer");
    check(membership, UNIFIED("/") LEGACY("memory") LEGACY("cpu,cpuacct"), NULL);
}

static void every_mounted_hierarchy_gives_a_directory(void **state)
{
    (void)state;
    AUTO_STRINGS struct strings found = {0};
    cgroup_directories_find("4:pids:/p\n3:cpu,cpuacct:/c\n1:name=systemd:/s\nnonsense\n0::/u\n",
                            UNIFIED("/") LEGACY("cpu,cpuacct") LEGACY("name=systemd"), &found);
    assert_int_equal(found.count, 3);
    assert_string_equal(found.items[0], "/cg/cpu,cpuacct/c");
    assert_string_equal(found.items[1], "/cg/name=systemd/s");
    assert_string_equal(found.items[2], "/sys/fs/cgroup/u");
}

static void a_figure_is_found_by_its_whole_name(void **state)
{
    (void)state;
    const char *text = "oom_kill_disable 7\nunder_oom 8\noom_kill 2\nRssAnon:\t  30 kB";
    assert_int_equal(figure_in(text, "oom_kill"), 2);
    assert_int_equal(figure_in(text, "RssAnon:"), 30);
    assert_int_equal(figure_in(text, "oom"), -1);
    assert_int_equal(figure_in("4096\n", NULL), 4096);
    assert_int_equal(figure_in("", NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_is_found_also_in_containers),
        cmocka_unit_test(version_1_wins_where_it_has_the_memory_controller),
        cmocka_unit_test(every_mounted_hierarchy_gives_a_directory),
        cmocka_unit_test(a_figure_is_found_by_its_whole_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
