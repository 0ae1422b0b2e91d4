#include "dag/dot.h"

/* The marks are HTCondor's, and tell the states apart without colour. */
static const struct {
    const char *mark, *colour, *attributes;
} looks[NODE_STATE_COUNT] = {
    [NODE_UNREADY] = {"I", "white", "shape=ellipse style=filled"},
    [NODE_READY] = {"I", "lightyellow", "shape=ellipse style=filled"},
    [NODE_PRERUN] = {"Pre", "lightcyan", "shape=ellipse style=\"filled,dotted\""},
    [NODE_SUBMITTED] = {"R", "lightskyblue", "shape=ellipse style=filled peripheries=2"},
    [NODE_POSTRUN] = {"Post", "lightcyan", "shape=ellipse style=\"filled,dotted\""},
    [NODE_DONE] = {"Done", "palegreen", "shape=ellipse style=\"filled,bold\""},
    [NODE_FAILED] = {"E", "salmon", "shape=box style=filled"},
    [NODE_FUTILE] = {"Futile", "lightgrey", "shape=ellipse style=\"filled,dashed\""},
};

/* For the inside of double quotes. Graphviz reads entities there too. */
static void print_text(const char *text, FILE *out)
{
    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\')
            (void)putc_unlocked('\\', out);
        (void)putc_unlocked((unsigned char)*at < ' ' ? '?' : *at, out);
        if (*at == '&')
            (void)fputs("amp;", out);
    }
}

static void print_name(const struct dag *dag, uint32_t node, FILE *out)
{
    (void)putc_unlocked('"', out);
    print_text(dag->nodes.items[node].name, out);
    (void)putc_unlocked('"', out);
}

static void print_node(const struct dag_progress *progress, uint32_t node, FILE *out)
{
    enum node_state state = progress->nodes[node].state;
    (void)fputs("    ", out);
    print_name(progress->dag, node, out);
    (void)fprintf(out, " [%s fillcolor=%s label=\"", looks[state].attributes, looks[state].colour);
    print_text(progress->dag->nodes.items[node].name, out);
    (void)fprintf(out, " (%s)\"];\n", looks[state].mark);
}

static void print_edges(const struct dag *dag, const struct dag_dependency *dependency, FILE *out)
{
    VEC_FOREACH (parent, &dependency->parents) {
        VEC_FOREACH (child, &dependency->children) {
            (void)fputs("    ", out);
            print_name(dag, *parent, out);
            (void)fputs(" -> ", out);
            print_name(dag, *child, out);
            (void)fputs(dependency->is_weak ? " [style=dashed];\n" : ";\n", out);
        }
    }
}

/* The point's name has a blank, which no node's has. */
static void print_junction(const struct dag *dag, size_t index, FILE *out)
{
    const struct dag_dependency *dependency = &dag->dependencies.items[index];
    const char *style = dependency->is_weak ? "dashed" : "solid";
    (void)fprintf(out, "    \"join %zu\" [shape=point];\n", index);
    VEC_FOREACH (parent, &dependency->parents) {
        (void)fputs("    ", out);
        print_name(dag, *parent, out);
        (void)fprintf(out, " -> \"join %zu\" [style=%s arrowhead=none];\n", index, style);
    }
    VEC_FOREACH (child, &dependency->children) {
        (void)fprintf(out, "    \"join %zu\" -> ", index);
        print_name(dag, *child, out);
        (void)fprintf(out, " [style=%s];\n", style);
    }
}

void dot_print(const struct dag_progress *progress, const char *title, struct bytes header, FILE *out)
{
    const struct dag *dag = progress->dag;
    (void)fputs("digraph DAG {\n    label=\"", out);
    print_text(title, out);
    (void)fputs("\";\n", out);
    if (header.size)
        (void)fwrite(header.data, 1, header.size, out);
    (void)fputs("\n", out);
    for (uint32_t i = 0; i < dag->nodes.count; i++)
        print_node(progress, i, out);
    (void)fputs("\n", out);
    for (size_t i = 0; i < dag->dependencies.count; i++) {
        const struct dag_dependency *dependency = &dag->dependencies.items[i];
        if (dependency->parents.count > 1 && dependency->children.count > 1)
            print_junction(dag, i, out);
        else
            print_edges(dag, dependency, out);
    }
    (void)fputs("}\n", out);
}
