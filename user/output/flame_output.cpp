#include "output/flame_output.h"

#include "output/captions.h"
#include "output/flame_svg.h"
#include "output/folded.h"

namespace rpcscope {

void FlameOutput::write_ending(const Report& report) {
    const FlameNode root = table_.tree(report);
    if (format_ == Format::folded) {
        file().write(folded_stacks(root));
        return;
    }
    file().write(flame_svg(root, {.title = subject_text(report) + ": where the calls' time went",
                                  .subtitle = scope_text(report) + ". " + loss_text(report)}));
}

}  // namespace rpcscope
