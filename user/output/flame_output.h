#pragma once

#include <cstdint>
#include <utility>

#include "output/output.h"
#include "report/flame_table.h"

namespace rpcscope {

/// --folded and --svg.
class FlameOutput : public Output {
  public:
    enum class Format : std::uint8_t { folded, svg };

    FlameOutput(Destination destination, Format format) : Output(std::move(destination)), format_(format) {}

    void on_call(const Call& call) override { table_.add(call); }

  private:
    void write_ending(const Report& report) override;

    Format format_;
    FlameTable table_;
};

}  // namespace rpcscope
