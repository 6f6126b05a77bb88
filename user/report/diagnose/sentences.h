#pragma once

#include <string>

#include "report/diagnose/roots.h"
#include "report/diagnose/victims.h"

// What the findings about lost time say. A root's sentence names the cause, and an effect's only its own
// link.
namespace rpcscope::report::findings {

/// `victims` must not be empty. `link` is the one that the sentence is about.
std::string sentence_on(const Report& report, Cause cause, const Victims& victims, const LinkRecord& link);
/// For those that were going nowhere at the end. As a root, it also says where the evidence ends.
std::string stuck_sentence(const Victims& victims, bool is_root);
std::string deadlock_sentence(const Report& report);
std::string tcp_loss_sentence(const Report& report);
/// "dropped 119 datagrams that did not fit its buffer of 208KiB".
std::string drops_text(const Report& report);

/// The CPU quota that explains waits for a processor, or null.
const CpuThrottled* quota_to_blame(const Report& report);

}  // namespace rpcscope::report::findings
