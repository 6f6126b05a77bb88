#pragma once

#include <string>
#include <vector>

#include "correlate/results.h"

namespace rpcscope::correlate {

/// Adds up the facts of traces whose results went to one sink. A single trace's stay as they are.
class MergedFacts {
  public:
    [[nodiscard]] bool empty() const { return facts_.parts.empty(); }
    /// For the correlator of the next part.
    [[nodiscard]] Numbering next_numbering() const;

    void add(TraceFacts part, std::vector<std::string> files);
    TraceFacts take();

  private:
    TraceFacts facts_;
};

}  // namespace rpcscope::correlate
