/* Maps and heaps against plain arrays, under seeded random operations. */
#include "unit/unit.h"

#include <stdio.h>

#include "base/heap.h"
#include "base/map.h"

enum {
    KEYS = 300,
    STEPS = 40000
};

static void maps_agree_with_an_array(void **state)
{
    (void)state;
    unsigned seed = 1;
    char values[KEYS], *model[KEYS] = {0};
    struct intmap by_number = {0};
    struct strmap by_name = {.ignore_case = true};
    for (int step = 0; step < STEPS; step++) {
        size_t key = (size_t)rand_r(&seed) % KEYS;
        char name[32];
        (void)snprintf(name, sizeof name, step % 2 ? "Some_Long_Key%zu" : "some_long_KEY%zu", key);
        assert_ptr_equal(intmap_get(&by_number, key << 32), model[key]);
        assert_ptr_equal(strmap_get(&by_name, name), model[key]);
        char *value = rand_r(&seed) % 2 ? &values[rand_r(&seed) % KEYS] : NULL;
        assert_ptr_equal(value ? intmap_put(&by_number, key << 32, value)
                               : intmap_remove(&by_number, key << 32),
                         model[key]);
        assert_ptr_equal(value ? strmap_put(&by_name, name, value) : strmap_remove(&by_name, name),
                         model[key]);
        model[key] = value;
    }
    size_t present = 0, visited = 0;
    for (size_t key = 0; key < KEYS; key++)
        present += model[key] != NULL;
    for (size_t at = 0; intmap_next(&by_number, &at);)
        visited++;
    assert_int_equal(visited, present);
    assert_int_equal(MAP_COUNT(&by_name), present);
    intmap_release(&by_number);
    strmap_release(&by_name);
}

struct item {
    int key;
    uint32_t place;
};

static bool item_before(const void *a, const void *b)
{
    return ((const struct item *)a)->key < ((const struct item *)b)->key;
}

static void a_heap_always_offers_its_least(void **state)
{
    (void)state;
    unsigned seed = 2;
    struct item items[KEYS] = {0};
    struct heap heap = HEAP_OF(struct item, place, item_before);
    for (int step = 0; step < STEPS; step++) {
        struct item *item = &items[rand_r(&seed) % KEYS];
        item->key = rand_r(&seed) % 1000;
        (rand_r(&seed) % 3 ? heap_update : heap_remove)(&heap, item);
        int least = INT32_MAX;
        for (size_t i = 0; i < KEYS; i++)
            least = items[i].place ? MIN(least, items[i].key) : least;
        const struct item *first = heap_first(&heap);
        assert_int_equal(first ? first->key : INT32_MAX, least);
    }
    heap_release(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_agree_with_an_array),
        cmocka_unit_test(a_heap_always_offers_its_least),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
