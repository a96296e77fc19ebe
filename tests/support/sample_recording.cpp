#include "tests/support/sample_recording.h"

namespace vramscope::testing {

RecordingPtr sampleRecording(int steps, const std::function<void(const Recording&)>& afterStep) {
    RecordingBuilder builder;
    Symbols& symbols = builder.symbols();
    CallTracker& calls = builder.calls();
    MemoryLedger& memory = builder.memory(cuda(0));
    builder.metadata() = {
        .command = "python train.py", .pid = 7, .rank = 3, .hasOperators = true, .hasKernels = true};
    builder.metadata().devices[cuda(0)] = {"Sample GPU", "", 1 << 30, true};
    const std::array modules{symbols.addModule(symbols.string("Linear"))};
    symbols.nameModule(modules[0], symbols.string("head"), symbols.string("Net"));
    const StackId stack = symbols.stack({{}, symbols.string("train.py"), symbols.string("main"), 12});

    memory.markBaselinePoint(0);
    memory.addToBaseline({.address = 1 << 20, .size = 1 << 20, .action = MemoryAction::ExistingSegment});
    memory.addToBaseline(
        {.address = 1 << 20, .size = 1024, .requested = 1000, .action = MemoryAction::ExistingBlock});
    memory.endBaseline(0, true);
    builder.start();
    calls.steps().markJobStart();
    calls.beginRange({.cookie = 9, .name = symbols.string("epoch")});

    std::int64_t allocated = 1024;
    for (int step = 0; step < steps; ++step) {
        const Timestamp base = step * kSampleStep;
        const auto call = [&](Timestamp time, std::uint64_t cookie, const char* name) {
            return CallStart{base + time, 0, cookie, symbols.string(name), stack, step, 1};
        };
        const auto change = [&](Timestamp time, std::uint64_t address, std::int64_t bytes) {
            allocated += bytes;
            memory.apply({.time = base + time,
                          .address = address,
                          .size = std::abs(bytes),
                          .totals = {.allocated = allocated},
                          .stack = stack,
                          .op = calls.currentOperator(0),
                          .action = bytes > 0 ? MemoryAction::Alloc : MemoryAction::Free});
        };
        CallStart linear = call(100, 1, "aten::linear");
        CallStart addmm = call(200, 2, "aten::addmm");
        linear.modules = addmm.modules = modules;
        linear.startsOutermostModule = true;
        calls.beginOperator(linear);
        calls.beginOperator(addmm);
        change(210, 0xA000, 4096);
        change(220, 0xB000, 512);
        builder.gpu().addLaunch(step, base + 250, calls.currentOperator(0), stack);
        calls.endOperator(0, 2, base + 300);
        change(350, 0xB000, -512);
        calls.endOperator(0, 1, base + 400);
        calls.beginOperator(call(500, 3, "AddmmBackward0"), true);
        change(600, 0xA000, -4096);
        calls.endOperator(0, 3, base + 700);
        calls.beginRange(call(800, 4, "Optimizer.step#SGD.step"));
        calls.endRange(4, base + 900);
        builder.gpu().addWork(
            {.start = base + 350, .end = base + 600, .name = symbols.string("gemm"), .grid = {4, 2, 1}},
            cuda(0), 7, step);
        builder.advanceTo(base + kSampleStep);
        if (afterStep) afterStep(*builder.store().snapshot());
    }
    builder.finish();
    return builder.store().snapshot();
}

} // namespace vramscope::testing
