// Reads a kept declaration, and wants what its names may mean.
#pragma once

#include "source/narrow/walk.h"

void follow_uses(Walk *walk, DeclIndex index);
