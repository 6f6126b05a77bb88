// The fileserver's procedures. Each returns 0 or the call's abort code.
#pragma once

#include "openafs.h"
#include "options.h"

struct Procedure {
    const char* name;
    int (*call)(struct rx_connection*, const struct Options*);
};

extern const struct Procedure give_up_callbacks;

// Exits if there is no such command.
const struct Procedure* procedure_for(const char* command);
