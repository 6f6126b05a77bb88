#pragma once

#include <string>

#include "report/report.h"

// The pieces that the findings' sentences and the text summary share.
namespace rpcscope::report::findings {

/// "LOOKUP", or "rxafs call" if the procedure is not known.
std::string noun_of(const ProcedureName& name);

/// "RENAME (xid 0x0000004d)".
std::string call_text(const CallLink& call);
/// "thread 820 (svc_3)".
std::string thread_text(const ThreadRecord& thread);
/// The name that the lock has in the report's table, which can differ from the one that a wait gave it.
std::string lock_name(const Report& report, const LockRecord& lock);
/// "stats_lock", "a mutex in nfs3_lookup" for one on the heap, or "the mutex at 0x7f3a5c0012a0".
std::string lock_text(const Report& report, const LockRecord& lock);
/// "on storage in renameat", "for CallBack to 192.0.2.8:7001", "for stats_lock, held by ...". It reads on
/// from "waited", and follows the chain of holders. `wait` may be null.
std::string waited_text(const Report& report, correlate::Phase phase, const WaitRecord* wait);

}  // namespace rpcscope::report::findings
