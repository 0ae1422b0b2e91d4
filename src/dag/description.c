#include "dag/description.h"

struct gathering {
    struct submit_settings *settings;
    bool appends_by_default;
};

static void add_var(const struct dag_var *var, void *context)
{
    const struct gathering *gathering = context;
    bool is_late = var->place == VAR_AS_CONFIGURED ? gathering->appends_by_default : var->place == VAR_APPEND;
    VEC_PUSH(gathering->settings, (struct submit_setting){var->name, var->value, is_late});
}

void description_add_vars(const struct dag_node *node, const struct config *config,
                          struct submit_settings *settings)
{
    dag_visit_vars(node, add_var,
                   &(struct gathering){settings, config_bool(config, KNOB_DAGMAN_DEFAULT_APPEND_VARS)});
}

static bool read_inline(const struct dag_description *description, const char *text, struct submit *submit,
                        struct error *err)
{
    AUTO_SOURCE struct source source = {.lines_read = description->line - 1};
    return source_from_text(&source, description->file, bytes_of_text(text), err) &&
           submit_read(submit, &source, err);
}

bool description_read(const struct dag_description *description, struct submit *submit, struct error *err)
{
    AUTO_SOURCE struct source source = {0};
    bool is_read = description->text ? read_inline(description, description->text, submit, err)
                                     : source_from_file(&source, description->file, err) &&
                                           submit_read(submit, &source, err);
    return is_read && (submit_queue_statements(submit) || read_inline(description, "queue", submit, err)) &&
           submit_finish(submit, err);
}
