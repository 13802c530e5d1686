// TEMPORARY
#include "binary/compare/stable_names.h"
