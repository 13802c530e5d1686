// TEMPORARY
#include "binary/compare/x86.h"
