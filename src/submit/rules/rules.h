/* rules.h: the rules that turn commands into attributes. See draft.h for what a rule may depend on. */
#pragma once

#include "submit/draft.h"

/* plain.c */
void rule_defaults(struct draft *draft);
/* Checks any command's support, and copies one that needs no rule of its own to its attribute. */
void rule_command(struct draft *draft, enum submit_command_id command);
void rule_custom_attribute(struct draft *draft, struct setting *setting, attr_id attr);

/* program.c */
void rule_universe(struct draft *draft);
void rule_directory(struct draft *draft);
void rule_executable(struct draft *draft);
enum submit_feature_id universe_of(struct draft *draft);
/* The image's file or URL if it travels with the job, or else NULL. The caller owns the result. */
char *image_to_transfer(struct draft *draft);

/* words.c */
void rule_arguments(struct draft *draft);
void rule_environment(struct draft *draft);

/* transfer.c */
enum transfer_mode {
    TRANSFER_YES,
    TRANSFER_NO,
    TRANSFER_IF_NEEDED,
};

enum transfer_mode transfer_mode_of(struct draft *draft);
void check_log(struct draft *draft, const char *name);
void rule_transfer_mode(struct draft *draft);
void rule_input(struct draft *draft);
void rule_output(struct draft *draft);
void rule_error(struct draft *draft);
void rule_input_files(struct draft *draft);
void rule_output_files(struct draft *draft);
void rule_url_methods(struct draft *draft);
void rule_sizes(struct draft *draft);

/* credentials.c */
void add_proxy(struct draft *draft, struct strings *inputs);

/* resources.c */
void rule_cpus(struct draft *draft);
void rule_memory(struct draft *draft);
void rule_disk(struct draft *draft);
void rule_gpus(struct draft *draft);
void rule_custom_request(struct draft *draft, struct setting *setting, attr_id attr);

/* retry_sizes.c */
void rule_retry_sizes(struct draft *draft);

/* timing.c */
void rule_deferral(struct draft *draft);

/* policy.c */
void rule_hold(struct draft *draft);
void rule_retries(struct draft *draft);
void rule_lease(struct draft *draft);
void rule_notification(struct draft *draft);
void rule_accounting(struct draft *draft);
void rule_concurrency(struct draft *draft);

/* requirements.c */
void rule_rank(struct draft *draft);
/* Unlike the others it reads attributes: those for which requirements_read is true. */
void rule_requirements(struct draft *draft);
bool requirements_read(attr_id attr);
