#pragma once

#include <cstdint>
#include <memory>

#include "events/event.h"
#include "source/recording/bytes.h"
#include "source/recording/stack_pool.h"

namespace rpcscope::source::recording {

/// Turns records back into events. It trusts nothing in them.
class Decoder {
  public:
    enum class Found : std::uint8_t {
        event,
        definition,
        unknown,  ///< A kind of record, or a value, that a later version added.
        end,
    };

    explicit Decoder(StackPool& stacks);
    ~Decoder();

    /// Takes one record from the block. Throws Damage.
    Found decode(Cursor& block, Event& event);
    /// Is added to the times of the events that follow.
    void set_shift(Duration shift);

  private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
};

}  // namespace rpcscope::source::recording
