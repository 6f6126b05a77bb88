#include "symbols/inferred_names.h"

#include <map>
#include <set>
#include <string_view>

#include "symbols/code/calls.h"
#include "symbols/code/lock_failure.h"
#include "symbols/rxgen_dispatcher.h"
#include "symbols/section_reader.h"

namespace rpcscope::symbols {
namespace {

constexpr std::size_t most_inferences = 8192;

Label label_of(std::string text) {
    return text.empty() ? nullptr : std::make_shared<const std::string>(std::move(text));
}

/// "entry->content_lock" for "&(entry->content_lock)".
std::string plain_expression(std::string_view text) {
    for (;;) {
        const bool is_wrapped = text.starts_with('(') && text.find(')') == text.size() - 1;
        if (!is_wrapped && !text.starts_with('&')) return std::string(text);
        text = text.substr(1, text.size() - (is_wrapped ? 2 : 1));
    }
}

/// Rx's messages name its internal functions. Searching any other file for dispatchers would waste time.
bool contains_rx(const ElfFile& file) {
    constexpr std::uint64_t largest_rodata = std::uint64_t{1} << 20;
    const SectionReader constants(file, file.section(".rodata"));
    if (constants.header().sh_size > largest_rodata) return false;
    std::string bytes(constants.header().sh_size, '\0');
    return constants.read(0, std::as_writable_bytes(std::span(bytes))) &&
           bytes.find("rxi_") != std::string::npos;
}

/// Services share opcodes, so it takes one that has nearly the same set. Null if there is none, or several.
const RxService* service_of(const RxgenDispatcher& dispatcher, std::span<const RxService> services) {
    const RxService* found = nullptr;
    for (const RxService& service : services) {
        const auto shared = static_cast<std::size_t>(std::ranges::count_if(
            dispatcher.cases, [&](const RxgenCase& each) { return service.contains(each.opcode); }));
        const std::size_t in_either = service.size() + dispatcher.cases.size() - shared;
        if (4 * shared < 3 * in_either) continue;
        if (found != nullptr) return nullptr;
        found = &service;
    }
    return found;
}

}  // namespace

InferredNames::InferredNames(const ElfFile& file, std::span<const RxService> services)
    : file_(file), services_(services), image_(code::Image::of(file)) {}

bool InferredNames::has_room_after(std::size_t answers) const {
    // With up to three texts of 255 characters.
    constexpr std::size_t bytes_for_answer = 1024;
    return file_.is_within(answers + 1, most_inferences) && file_.may_hold(bytes_for_answer);
}

InferredFunction InferredNames::function(const AddressRange& extent) {
    if (const auto known = functions_.find(extent.start); known != functions_.end()) return known->second;
    if (!image_ || !has_room_after(functions_.size())) return {};
    InferredFunction function = read_function(extent);
    if (const auto handler = rx_handlers().find(extent.start); handler != rx_handlers().end()) {
        function.name = handler->second;
    }
    return functions_[extent.start] = std::move(function);
}

InferredFunction InferredNames::read_function(const AddressRange& extent) {
    struct Candidate {
        std::string name;
        int messages = 0;
    };
    std::map<std::uint64_t, Candidate> candidates;
    std::set<std::string> files;
    code::for_each_call(*image_, extent, [&](const code::Instruction&, const code::Machine& machine) {
        const auto message = code::message_of(machine, *image_);
        if (!message || message->is_from_header()) return;
        if (!message->file.empty()) files.insert(message->file);
        if (message->function.empty()) return;
        ++candidates.try_emplace(message->function_address, Candidate{message->function})
              .first->second.messages;
    });
    // A name that other functions use too is that of code which was inlined into them all. Such code tends to
    // come with more of its kind, so beside it a single message proves nothing.
    const bool has_inlined_code = std::erase_if(candidates, [&](const auto& entry) {
                                      return !is_peculiar_to(extent, entry.first);
                                  }) != 0;
    InferredFunction function;
    if (image_->is_exhausted()) return function;
    if (candidates.size() == 1 && (!has_inlined_code || candidates.begin()->second.messages > 1)) {
        function.name = candidates.begin()->second.name;
    }
    if (files.size() == 1) function.source_file = label_of(*files.begin());
    return function;
}

bool InferredNames::is_peculiar_to(const AddressRange& extent, std::uint64_t constant) {
    if (!references_) references_ = code::References::of(file_, *image_);
    const std::optional<code::References>& references = *references_;
    return references && !references->is_used_outside(constant, extent);
}

const InferredNames::Handlers& InferredNames::rx_handlers() {
    if (rx_handlers_) return *rx_handlers_;
    Handlers& handlers = rx_handlers_.emplace();
    if (services_.empty() || !contains_rx(file_)) return handlers;
    for (const RxgenDispatcher& dispatcher : find_rxgen_dispatchers(file_, *image_)) {
        const RxService* service = service_of(dispatcher, services_);
        if (service == nullptr) continue;
        for (const RxgenCase& each : dispatcher.cases) {
            const auto name = service->find(each.opcode);
            if (each.handler != 0 && name != service->end()) handlers[each.handler] = name->second;
        }
    }
    return handlers;
}

LockSource InferredNames::lock_site(const AddressRange& extent, std::uint64_t return_address) {
    if (const auto known = lock_sites_.find(return_address); known != lock_sites_.end()) return known->second;
    if (!image_ || !has_room_after(lock_sites_.size())) return {};
    LockSource& site = lock_sites_[return_address];
    if (const auto message = code::lock_failure_message(*image_, extent, return_address)) {
        site = {label_of(plain_expression(message->subject)), label_of(message->function),
                label_of(message->file), message->line};
    }
    return site;
}

}  // namespace rpcscope::symbols
