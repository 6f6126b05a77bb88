#pragma once

#include <cstdint>
#include <utility>

#include "output/flame/call_flame.h"
#include "output/output.h"

namespace rpcscope::output {

/// --folded and --svg.
class FlameOutput : public Output {
  public:
    enum class Format : std::uint8_t { folded, svg };

    FlameOutput(Destination destination, Format format) : Output(std::move(destination)), format_(format) {}

    void on_call(const correlate::Call& call) override { table_.add(call); }

  private:
    void write_ending(const report::Report& report) override;

    Format format_;
    report::ProcedureTable table_{report::ProcedureTable::Detail::pictures};
};

}  // namespace rpcscope::output
