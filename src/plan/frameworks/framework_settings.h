// What a TensorFlow custom op needs besides the flags that tf.sysconfig gives.
#pragma once

#include "project/request.h"

// TensorFlow's flags go before the user's own. Nothing changes for a request that is not an op.
void request_for_tensorflow(Arena *arena, Request *request);
