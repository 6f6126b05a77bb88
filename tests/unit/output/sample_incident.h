#pragma once

#include "report/aggregate/aggregate.h"
#include "unit/report/sample_calls.h"

namespace rpcscope::samples {

inline void add_ordinary_load(Aggregate& builder) {
    for (int step = 0; step < 12000; ++step) {
        const Duration queued = step % 97 * 9us;
        Call next =
            step % 4 == 0
                ? call(write4, {{Phase::socket_queue, queued}, {Phase::cpu, 90us}, {Phase::io, 700us}},
                       "2001:db8::17")
                : call(getattr3, {{Phase::socket_queue, queued}, {Phase::cpu, 30us}, {Phase::send, 9us}});
        next.start = Time(step * 100us);
        next.object = 0x5eed0000 + step % 8;
        next.resends = step == 5 ? 1 : 0;
        next.round_trips.add(80us);
        builder.on_call(next);
    }
}

/// A RENAME stuck in the file system, and eight LOOKUPs behind its lock.
inline void add_convoy(Aggregate& builder, TraceFacts& end, const std::string& name) {
    Call rename = call(rename3, {{Phase::cpu, 50us}, {Phase::io, 2s}});
    rename.uid = 1000;
    rename.waits = {io_wait("renameat", 2s)};
    builder.on_call(rename);

    const ThreadRef thread{server_pid, 820, label(name)};
    const Holder renamer =
        blocked(holder(stack({"nfs3_rename", "pthread_rwlock_unlock"}), &rename), rename.waits[0]);
    const Wait wait =
        held_by(lock_wait(0x7f3a5c0012a0, 900ms,
                          stack({"start_thread", name, "libntirpc.so.4.3+0x40", "libntirpc.so.4.3+0x80",
                                 "libganesha_nfsd.so.4.3+0x12f0", "pthread_rwlock_rdlock"})),
                renamer);
    for (int waiter = 0; waiter < 8; ++waiter) {
        Call lookup = call(lookup3, {{Phase::cpu, 20us}, {Phase::lock, 900ms}}, "192.0.2.8");
        lookup.outcome = Outcome::open;
        lookup.status = {};
        lookup.waits = {wait};
        lookup.open_state = OpenState{Phase::lock, thread, wait};
        builder.on_call(lookup);
        builder.on_lock_wait({thread, wait, lookup.id, true});
        end.blocked_threads.push_back({thread, wait, lookup.id});
    }
}

inline void add_samples(Aggregate& builder, TraceFacts& end) {
    end.start.sample_period = 10ms;
    const ThreadRef thread{server_pid, 820};
    const CpuSample in_write{thread, stack({"nfs4_op_write", "libc.so.6+0x1500"}), call(write4, 1ms).id};
    for (int tick = 0; tick < 3; ++tick) builder.on_sample(in_write);
    builder.on_sample({thread, stack({"start_thread", "lru_run"})});
}

/// A report with something in every part. A process, a thread and a function are called `name`.
inline Report incident(const std::string& name = "svc_worker") {
    Aggregate builder;
    TraceFacts end = facts();
    add_ordinary_load(builder);
    add_convoy(builder, end, name);
    add_samples(builder, end);
    end.deadlocks = {{{end.blocked_threads[0], end.blocked_threads[1]}}};
    end.processes.push_back({900, name});
    end.sockets = {{.pid = server_pid, .flow = flow_from("192.0.2.8"), .unread_bytes = 4096}};
    end.undecoded_sockets = {{.flow = flow_from("192.0.2.9"), .bytes = 70000, .looks_like_tls = true}};
    end.missed[Miss::lost_events] = 1234;
    end.missed[Miss::resyncs] = 2;
    end.missed[Miss::unmatched_replies] = 1;
    return builder.build(end);
}

}  // namespace rpcscope::samples
