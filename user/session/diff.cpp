#include "session/diff.h"

#include <unistd.h>

#include <memory>

#include "output/comparison_formats.h"
#include "output/io/output_file.h"
#include "report/aggregate/aggregate.h"
#include "session/inputs.h"

namespace rpcscope::session {
namespace {

// After a byte order mark and white space, which editors and mail add. A report behind other text, such as a
// code fence, counts too, so that the error says where the JSON is wrong.
bool starts_like_json(source::InputStream& input) {
    constexpr std::size_t head_bytes = 256;
    const auto bytes = input.peek(head_bytes);
    const std::string_view head(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const std::size_t first = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    return (first != std::string_view::npos && head[first] == '{') ||
           head.find("\"rpcscope.report/") != std::string_view::npos;
}

report::RunFigures load(source::InputStream input) {
    const std::string name = input.name();
    const auto read = [&](std::span<char> buffer) {
        return input.read({reinterpret_cast<std::uint8_t*>(buffer.data()), buffer.size()});
    };
    if (starts_like_json(input)) return output::read_run(read, name);
    std::vector<source::InputStream> alone;
    alone.push_back(std::move(input));
    report::Aggregate aggregate;
    const correlate::TraceFacts facts = replay(std::move(alone), {}, aggregate);
    return figures_of(aggregate.build(facts), name);
}

report::Comparison load_and_compare(std::vector<source::InputStream> inputs) {
    ReadingProgress progress;
    progress.watch(inputs);
    report::RunFigures before = load(std::move(inputs.at(0)));
    return compare(std::move(before), load(std::move(inputs.at(1))));
}

struct DiffOutput {
    std::unique_ptr<output::OutputFile> file;
    std::string (*render)(const report::Comparison&);
};

std::string summary_of(const report::Comparison& comparison) {
    return comparison_text(comparison, output::Terminal::behind(STDOUT_FILENO));
}

std::vector<DiffOutput> open_diff_outputs(const DiffOptions& options) {
    std::vector<TakenFile> taken = files_of_inputs({options.before, options.after});
    std::vector<DiffOutput> outputs;
    bool standard_output_is_free = true;
    const auto open = [&](const std::string& option, const std::string& path, auto render) {
        const output::Destination destination = output::Destination::find(path);
        check_writable(option, destination, taken);
        taken.push_back({"the file of " + option, destination});
        if (destination.is_standard_output()) standard_output_is_free = false;
        outputs.push_back({std::make_unique<output::OutputFile>(destination), render});
    };
    if (options.json) open("--json", *options.json, output::comparison_json);
    if (options.svg) open("--svg", *options.svg, output::comparison_svg);
    if (standard_output_is_free) open("the summary", "-", summary_of);
    return outputs;
}

}  // namespace

int run_diff(const DiffOptions& options) {
    std::vector<source::InputStream> inputs = open_inputs({options.before, options.after});
    const std::vector<DiffOutput> outputs = open_diff_outputs(options);
    const report::Comparison comparison = load_and_compare(std::move(inputs));
    Failures failures;
    for (const DiffOutput& output : outputs) {
        failures.attempt([&] {
            output.file->write(output.render(comparison));
            output.file->commit();
        });
    }
    failures.throw_if_any();
    return 0;
}

}  // namespace rpcscope::session
