#include "output/flame/flame_output.h"

#include "output/captions.h"
#include "output/flame/flame_svg.h"
#include "output/flame/folded.h"
#include "output/warning_markup.h"

namespace rpcscope::output {

void FlameOutput::write_ending(const report::Report& report) {
    const FlameNode root = call_flame(table_, report);
    if (format_ == Format::folded) {
        file().write(folded_stacks(root));
        return;
    }
    file().write(flame_svg(root, {.title = subject_text(report) + ": where the calls' time went",
                                  .subtitle = scope_text(report),
                                  .warnings = warning_sentences(report)}));
}

}  // namespace rpcscope::output
