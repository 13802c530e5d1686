// Threads that stay for the life of the process, for copies and for kernels on the CPU.
#pragma once

// How many can work at once, the caller included.
int thread_pool_size(void);
// Calls `work` with 0 on this thread, and with 1 to count - 1 on those of the pool that get there before that
// call returns. So the work must be a shared pile that any one of them could finish. Returns when all have.
void thread_pool_run(int count, void (*work)(void *context, int worker), void *context);
