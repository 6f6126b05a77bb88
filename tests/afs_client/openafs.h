// OpenAFS's headers, in the order that they need.
#pragma once

#include <afs/param.h>
#include <afs/stds.h>

#include <rx/rx.h>
#include <rx/rx_null.h>
#include <rx/rxkad.h>

#include <afs/afsint.h>
#include <afs/errors.h>
