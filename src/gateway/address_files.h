/* address_files.h: the files by which HTCondor's clients find this host's daemons, and a personal pool. */
#pragma once

#include "service/service.h"

/* "written" lists the files, from one call to the next. One that cannot be written is logged. */
void address_files_write(const struct service *service, struct strings *written);
void address_files_remove(struct strings *written);
