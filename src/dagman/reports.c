#include "dagman/reports.h"
