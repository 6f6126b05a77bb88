// From Linux 7.0 on a probe can be preempted. Until it runs again, the kernel takes every other run of it on
// that processor for recursion, and skips it.
#pragma once

#include "state.h"

#ifdef DIRECT_READS

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;
extern void bpf_local_irq_save(unsigned long* flags) __ksym __weak;
extern void bpf_local_irq_restore(unsigned long* flags) __ksym __weak;

static __always_inline void keep_processor(enum probe_context context) {
    if (context <= settings.preempted_contexts) bpf_preempt_disable();
}

// With interrupts on, a preemption that has become due would happen here, while the probe still counts as
// running. With them off it waits for the kernel's next chance, just after the probe.
static __always_inline void release_processor(enum probe_context context) {
    if (context > settings.preempted_contexts) return;
    unsigned long flags;
    bpf_local_irq_save(&flags);
    bpf_preempt_enable();
    bpf_local_irq_restore(&flags);
}

#else

static __always_inline void keep_processor(enum probe_context context) {}
static __always_inline void release_processor(enum probe_context context) {}

#endif

// The body of a probe. Only its first and last few instructions can then be preempted.
#define UNPREEMPTED(context, work)  \
    do {                            \
        keep_processor(context);    \
        work;                       \
        release_processor(context); \
        return 0;                   \
    } while (0)

// The same for a probe that runs often, and so counts against a budget.
#define METERED(context, work)           \
    UNPREEMPTED(context, {               \
        const __u64 began = begin_run(); \
        work;                            \
        end_run(began);                  \
    })
