// TEMPORARY
#include "source/preprocessor.h"
