// A lock with static storage, made at its first use.
#pragma once

#include "os/threads.h"

#include <stdatomic.h>
#include <stddef.h>

typedef _Atomic(Monitor *) Lock;

static inline void lock_take(Lock *lock) {
    if (!atomic_load(lock)) {
        Monitor *made = os_monitor_new(), *none = NULL;
        if (!atomic_compare_exchange_strong(lock, &none, made)) os_monitor_free(made);
    }
    os_monitor_enter(atomic_load(lock));
}

static inline void lock_release(Lock *lock) { os_monitor_leave(atomic_load(lock)); }
