// TEMPORARY
#include "binary/compare/comparison.h"
