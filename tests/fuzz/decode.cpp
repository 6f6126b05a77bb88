#include "fuzz/decode.h"

#include "protocol/names.h"
#include "protocol/oncrpc/oncrpc.h"
#include "unit/protocol/agreement.h"

namespace rpcscope::fuzz {
namespace {

template <typename Decode>
auto decode_whole_and_cut(View message, std::size_t cut, Decode decode) {
    const auto whole = decode(copy_of(message));
    const auto part = decode(copy_of(message.first(message.size() - std::min(cut, message.size()))));
    // The part that was cut may be what shows that it is no message at all.
    require(!part || !whole || test::agrees(*part, *whole), "a message's start gives no wrong value");
    return whole;
}

void check_names(const RpcCallHeader& call) {
    require(call.operations.count <= OperationList::capacity, "the operations fit their list");
    require(!program_name(call.procedure).empty() && !procedure_name(call.procedure).empty() &&
                operation_name(call.procedure) != "",
            "a call has a name");
    for (const std::uint16_t operation : call.operations.seen())
        require(!operation_name(call.procedure, operation).empty(), "an operation has a name");
}

}  // namespace

void check_exchange(View call, View reply, bool on_back_channel, std::size_t cut) {
    const auto asked = decode_whole_and_cut(
        call, cut, [&](View head) { return oncrpc::decode_call(head, on_back_channel); });
    std::optional<oncrpc::ReplyContext> context;
    if (asked) {
        require(!oncrpc::decode_reply(call, {}), "a call is not also a reply");
        check_names(*asked);
        context = {asked->procedure, asked->protection};
    }
    const auto answer =
        decode_whole_and_cut(reply, cut, [&](View head) { return oncrpc::decode_reply(head, context); });
    if (!answer) return;
    require(!status_name(answer->status).value_or("").empty(), "a reply's status has a name");
    require(answer->status.table != Status::Table::unknown || !is_error(answer->status),
            "a status that could not be read is no error");
}

View take_words(View& input) {
    const std::size_t wanted = std::size_t{4} * take_byte(input);
    const View words = input.first(std::min(wanted, input.size()));
    input = input.subspan(words.size());
    return words;
}

}  // namespace rpcscope::fuzz
