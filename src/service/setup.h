/* setup.h: the parts of a service that the master, which has no master, puts together by itself. */
#pragma once

#include "service/service.h"

/* Takes the configuration, and checks it. Opens the log and makes the loop. Call service_end even on failure.
 */
bool service_begin(struct service *service, enum role role, struct config *config, struct error *err);
/* Once the master has published the host's address. */
bool service_connect(struct service *service, struct error *err);
/* Answers what every daemon answers alike, as a conn_first_look whose context is the service. */
bool service_answer(struct conn *conn, const struct message *message, void *context);
/* Keeps the old configuration if the new one is bad. */
bool service_reload(struct service *service, struct error *err);
/* Runs the loop until service_exit has had its effect, and returns the status. */
int service_run(struct service *service);
void service_end(struct service *service);

/* The caller owns the result. */
char *service_name_in_pool(const struct config *config, enum role role);
const char *service_log_path(const struct config *config, enum role role);

/* SIGTERM and SIGINT stop gracefully, SIGQUIT stops fast, and SIGHUP reconfigures. */
struct signal_orders {
    void (*stop)(void *context, enum stop_mode mode);
    void (*reconfigure)(void *context);
    void *context;
    struct event *events[4];
};

void signal_orders_watch(struct signal_orders *orders, struct event_base *loop);
void signal_orders_release(struct signal_orders *orders);
