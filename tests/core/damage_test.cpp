// Seeded damage to the fuzzers' seeds: a file is refused, or else is fit for every analysis and export.
#include <QtTest/qtest.h>

#include <QDirIterator>
#include <random>

#include "core/base/file.h"
#include "tests/support/exercise.h"

using namespace vramscope;

namespace {

void damage(std::string& bytes, std::mt19937& random) {
    const std::size_t at = random() % bytes.size();
    const std::size_t length = 1 + random() % 24;
    switch (random() % 6) {
    case 0:
        bytes[at] = static_cast<char>(random());
        break;
    case 1:
        bytes.erase(at + 1, length);
        break;
    case 2:
        bytes.insert(at, bytes.substr(random() % bytes.size(), length));
        break;
    case 3:
        bytes.insert(at, 1, "\"\\{}[],:-.9"[random() % 11]);
        break;
    default:
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 3);
    }
}

} // namespace

class DamageTest : public QObject {
    Q_OBJECT

private slots:
    void aDamagedFileIsRefusedOrUsable_data() {
        QTest::addColumn<QString>("path");
        for (QDirIterator seeds(VRAMSCOPE_SOURCE "/tests/fuzz/seeds", QDir::Files,
                                QDirIterator::Subdirectories);
             seeds.hasNext();) {
            const QFileInfo seed = seeds.nextFileInfo();
            QTest::newRow(qPrintable(seed.fileName())) << seed.filePath();
        }
    }

    void aDamagedFileIsRefusedOrUsable() {
        QFETCH(QString, path);
        const std::string sound = readFile(path.toStdString()).value_or("");
        QVERIFY(testing::exercise(sound));
        std::mt19937 random(4);
        int opened = 0;
        for (int round = 0; round < testing::affordable(400); ++round) {
            std::string bytes = sound;
            for (unsigned count = 1 + random() % 3; count > 0; --count) damage(bytes, random);
            if (testing::exercise(bytes)) {
                ++opened;
            } else {
                const std::string refusal = testing::refusalOf(bytes); // It may be of an archive's member.
                QVERIFY2(refusal.starts_with("test ") || refusal.starts_with("test/"), refusal.c_str());
            }
        }
        QVERIFY(opened > testing::affordable(10));
    }

    void aPickleCutAnywhereIsRefusedAsCutShort() {
        const std::string sound =
            readFile(VRAMSCOPE_SOURCE "/tests/fuzz/seeds/pickle/snapshot.pickle").value_or("");
        QVERIFY(sound.size() > 1000);
        for (std::size_t size = 2; size < sound.size(); ++size)
            QVERIFY(testing::refusalOf(sound.substr(0, size)).find("cut short") != std::string::npos);
    }
};

QTEST_APPLESS_MAIN(DamageTest)
#include "damage_test.moc"
