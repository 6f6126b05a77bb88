#include "output/json/call_lines.h"

#include "output/json/record_json.h"

namespace rpcscope::output {

void CallLines::on_call(const correlate::Call& call) {
    if (file().has_failed()) return;
    describer_.describe_call(call, record_);
    line_.clear();
    append_json(line_, record_);
    line_ += '\n';
    file().write(line_);
}

}  // namespace rpcscope::output
