#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/bounded_cache.h"
#include "correlate/rx/rx_call.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// Gives each Rx call its procedure, volume and FID: from its first packet, from the transaction that it
/// names, or from what its server decrypted.
class RxSubjects {
  public:
    /// The first DATA packet of the request or of the reply, or a copy of it.
    void note_first_packet(RxCall& call, const RxMessage& message);
    void note_unsealed(const RxMessage& message);
    /// The call has ended.
    void forget(const RxCall& call);

  private:
    /// An unsealed request does not say from which peer it came, and two peers can choose the same numbers.
    struct SealedCalls {
        RxCall* only = nullptr;  ///< Null once there have been several.
        std::uint32_t count = 0;
    };

    static constexpr std::size_t fewest_transactions_kept = 1024;

    void apply(const RxRequest& request, Call& call);

    absl::flat_hash_map<std::uint64_t, SealedCalls> sealed_;  ///< Only of open calls.
    BoundedCache<std::uint64_t, std::uint32_t> transaction_volumes_{fewest_transactions_kept};
};

}  // namespace rpcscope::correlate
