// TEMPORARY
#include "source/words.h"
