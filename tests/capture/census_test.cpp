// The search for owners, on graphs that are written here as an agent would send them.
#include <QtTest/qtest.h>

#include <random>
#include <set>

#include "capture/host/census/owners.h"
#include "capture/protocol/ring.h"

using namespace vramscope;
using census::EdgeKind;
using census::NodeKind;
namespace heap = protocol::heap;

namespace {

class GraphWriter {
public:
    using Address = std::uint64_t;
    struct Link {
        Address target;
        EdgeKind kind;
        const char* name = nullptr;
    };

    /// Gives its address, which is 16 more than the one before.
    Address add(NodeKind kind, std::uint32_t references, const std::vector<Link>& links) {
        for (const Link& link : links)
            append(heap::Edges,
                   heap::Edge{link.target, {link.kind, true, link.name != nullptr ? text(link.name) : 0}});
        edges_ += links.size();
        const std::uint32_t name = text(kind == NodeKind::Namespace ? "__main__" : "list");
        text("train.py");
        append(heap::Nodes,
               heap::Node{last_ += 16, references, edges_, static_cast<std::uint32_t>(kind), name});
        return last_;
    }
    Address next() const { return last_ + 16; }

    Address tensor(std::int64_t bytes, std::uint32_t references = 1) {
        const Address storage = add(NodeKind::Storage, 1, {});
        append(heap::Storages, heap::Storage{storage, storage << 20, bytes, 0, 0, heap::Storage::Allocator});
        const Address native = add(NodeKind::Tensor, 1, {{storage, EdgeKind::Silent}});
        append(heap::Tensors, heap::Tensor{native, bytes, {static_cast<std::int32_t>(bytes)}, 1, 0});
        return add(NodeKind::TensorObject, references, {{native, EdgeKind::Silent}});
    }

    void globals(const std::vector<Link>& links) {
        add(NodeKind::Namespace, 0, {{add(NodeKind::Object, 1, links), EdgeKind::Attributes}});
    }

    census::Sections sections;

private:
    template <class Item>
    void append(heap::Section section, const Item& item) {
        sections[section].append(protocol::bytesOf(item));
    }
    std::uint32_t text(const char* words) {
        std::string& all = sections[heap::Text];
        if (all.empty()) all.push_back('\0');
        const auto offset = static_cast<std::uint32_t>(all.size());
        all.append(words).push_back('\0');
        return offset;
    }

    Address last_ = 0;
    std::uint32_t edges_ = 0;
};

/// A list with two tensors, of which a global has one too; a tensor that C code keeps; and a dead cycle.
census::Sections smallHeap() {
    GraphWriter graph;
    const auto shared = graph.tensor(200, 2);
    const auto list =
        graph.add(NodeKind::Object, 1, {{graph.tensor(100), EdgeKind::Item}, {shared, EdgeKind::Item}});
    graph.globals({{list, EdgeKind::Key, "kept"}, {shared, EdgeKind::Key, "last"}});
    graph.tensor(400);
    const auto dead = graph.tensor(800);
    graph.add(NodeKind::Object, 1, {{dead, EdgeKind::Item}, {graph.next(), EdgeKind::Item}});
    return graph.sections;
}

std::vector<FoundOwner> ownersIn(census::Sections sections) {
    return census::findOwners(census::HeapGraph(std::move(sections)));
}

} // namespace

class CensusTest : public QObject {
    Q_OBJECT

private slots:
    void sharedNativeAndDeadTensorsAreToldApart() {
        std::map<std::int64_t, FoundOwner> bySize;
        for (const FoundOwner& owner : ownersIn(smallHeap())) {
            QCOMPARE(owner.blocks.size(), 1U);
            bySize[owner.blocks[0].bytes] = owner;
        }
        QCOMPARE(bySize.size(), 4U);
        QCOMPARE(bySize[100].path, "kept[*]");
        QVERIFY(!bySize[100].isShared && bySize[200].isShared);
        QCOMPARE((std::set{bySize[200].path, bySize[200].otherHolders}),
                 (std::set<std::string>{"kept[*]", "last"}));
        QVERIFY(bySize[400].kind == OwnerKind::Native && bySize[800].kind == OwnerKind::Garbage);
    }

    void aChainOfAnyLengthHasAShortPath() {
        GraphWriter graph;
        auto link = graph.tensor(64);
        for (int i = 0; i < 200'000; ++i)
            link = graph.add(NodeKind::Object, 1, {{link, EdgeKind::Attribute, "next"}});
        graph.globals({{link, EdgeKind::Key, "head"}});
        const std::vector<FoundOwner> owners = ownersIn(std::move(graph.sections));
        QCOMPARE(owners.size(), 1U);
        QCOMPARE(owners[0].path, "head.next.next…");
    }

    // The bytes come from another process, which may have been changing what it read.
    void damageGivesNoBlockTwoOwners() {
        std::mt19937 random(1);
        const census::Sections whole = smallHeap();
        std::size_t found = 0;
        for (int round = 0; round < 5000; ++round) {
            census::Sections sections = whole;
            for (int i = 0; i <= round % 6; ++i) {
                std::string& bytes = sections[random() % heap::Storages];
                if (bytes.empty()) continue;
                const std::size_t place = random() % bytes.size();
                if (random() % 20 == 0) {
                    bytes.resize(place);
                } else {
                    bytes[place] = static_cast<char>(random() % 2 == 0 ? random() : random() % 16 * 16);
                }
            }
            std::set<std::uint64_t> addresses;
            for (const FoundOwner& owner : ownersIn(std::move(sections))) {
                for (const FoundBlock& block : owner.blocks) QVERIFY(addresses.insert(block.address).second);
            }
            found += addresses.size();
        }
        QVERIFY(found > 10'000);
    }
};

QTEST_APPLESS_MAIN(CensusTest)
#include "census_test.moc"
