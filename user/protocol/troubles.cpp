#include "protocol/troubles.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "protocol/names.h"

namespace rpcscope::protocol {
namespace {

// Each version of NFS and NLM has the same names behind a prefix of its own.
Trouble trouble_named(std::string_view name) {
    if (name.starts_with("NFS") || name.starts_with("NLM") || name.starts_with("LCK"))
        name.remove_prefix(name.find('_') + 1);
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, name) != 0;
    };
    if (is_one_of({"GRACE", "DENIED_GRACE_PERIOD"})) return Trouble::grace;
    if (is_one_of({"DELAY", "JUKEBOX", "RESOURCE", "LAYOUTTRYLATER", "DENIED_NOLOCKS"}))
        return Trouble::try_later;
    if (is_one_of({"STALE", "STALE_FH", "BADHANDLE", "FHEXPIRED"})) return Trouble::stale_handle;
    if (is_one_of({"EXPIRED", "STALE_CLIENTID", "STALE_STATEID", "BAD_STATEID", "ADMIN_REVOKED",
                   "DELEG_REVOKED", "BAD_SEQID", "CLID_INUSE", "NO_GRACE", "BADSESSION", "DEADSESSION",
                   "BADSLOT", "SEQ_MISORDERED", "CONN_NOT_BOUND_TO_SESSION"}))
        return Trouble::lost_state;
    if (is_one_of({"RPCSEC_GSS_CREDPROBLEM", "RPCSEC_GSS_CTXPROBLEM", "RXKADEXPIRED", "RXKADUNKNOWNKEY",
                   "RXGK_EXPIRED", "RXGK_BADKEYNO"}))
        return Trouble::credentials;
    if (is_one_of({"NOSPC", "DQUOT", "VDISKFULL", "VOVERQUOTA", "ENOSPC", "EDQUOT", "UAENOSPC", "UAEDQUOT"}))
        return Trouble::no_space;
    if (is_one_of({"IO", "SERVERFAULT", "SYSTEM_ERR", "VIO", "EIO", "UAEIO"})) return Trouble::server_fault;
    if (is_one_of({"VBUSY", "VRESTARTING"})) return Trouble::volume_busy;
    if (is_one_of({"VNOVOL", "VOFFLINE", "VMOVED", "VNOSERVICE", "VSALVAGE", "VSALVAGING"}))
        return Trouble::volume_absent;
    return Trouble::none;
}

}  // namespace

Trouble trouble_of(const Status& status) {
    static const auto troubles = [] {
        absl::flat_hash_map<Status, Trouble> all;
        for (const Status& known : known_statuses())
            all[known] = trouble_named(status_name(known).value_or(""));
        return all;
    }();
    const auto found = status.code == 0 ? troubles.end() : troubles.find(status);
    return found == troubles.end() ? Trouble::none : found->second;
}

}  // namespace rpcscope::protocol
