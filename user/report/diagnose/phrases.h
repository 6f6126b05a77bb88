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
/// "stats_lock", "entry->content_lock in ~mdc_get_parent (mdcache_helpers.c:461)", "a mutex in nfs3_lookup",
/// "a lock in vnode.c, under ~StoreData64", or "the mutex at 0x7f3a5c0012a0". `place` is the waiter's.
std::string lock_text(const Report& report, const LockRecord& lock, const CodePlace& place);
/// "LOOKUPs", "FetchStatus calls".
std::string plural_of(const std::string& noun);
/// "192.0.2.7:914" and "[2001:db8::17]:914" without the port.
std::string address_of(const std::string& endpoint);
/// "a", "a and b", "a, b and c".
std::string list_text(const std::vector<std::string>& items);
/// "RENAME (xid 0x0000004d) in nfs3_rename", "reap_connections" or "thread 820".
std::string holder_text(const HolderRecord& holder);
/// "getpwuid_r (libc.so.6)". The name of a nameless function has its library already.
std::string place_text(const CodePlace& place);

}  // namespace rpcscope::report::findings
