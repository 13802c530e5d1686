// TEMPORARY
#include "binary/compare/fingerprint.h"
