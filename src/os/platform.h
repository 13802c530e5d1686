// TEMPORARY
#include "os/this_system.h"
