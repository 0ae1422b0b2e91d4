// Times one task of bench/classads on HTCondor's library, with the arguments and the output of main.c.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <sstream>

#include "classad/classad_distribution.h"

using namespace classad;

namespace {

constexpr int PASSES = 5;

std::vector<std::string> lines;
std::vector<ExprTree *> exprs;
std::vector<ClassAd *> jobs, ads;
std::string out;
bool answering;
ClassAdParser parser;
ClassAdUnParser unparser;

std::vector<std::string> lines_of(const char *path)
{
    std::ifstream file(path);
    std::vector<std::string> found;
    for (std::string line; std::getline(file, line);)
        found.push_back(line);
    return found;
}

std::vector<ClassAd *> read_ads(const char *path)
{
    std::vector<ClassAd *> found;
    for (const auto &line : lines_of(path))
        found.push_back(parser.ParseClassAd(line));
    return found;
}

void end_answer()
{
    if (answering)
        out += '\f';
    else
        out.clear();
}

void answer_with(const ExprTree *tree)
{
    if (answering)
        unparser.Unparse(out, tree);
    end_answer();
}

template <class Parser> void parse_ads()
{
    Parser reader;
    for (const auto &line : lines)
        answer_with(std::unique_ptr<ClassAd>(reader.ParseClassAd(line)).get());
}

void parse_long()
{
    auto ad = std::make_unique<ClassAd>();
    for (const auto &line : lines) {
        if (!line.empty()) {
            ad->Insert(line);
            continue;
        }
        answer_with(ad.get());
        ad = std::make_unique<ClassAd>();
    }
}

template <class Printer, class Trees> void print(Printer printer, const Trees &trees)
{
    for (const ExprTree *tree : trees) {
        printer.Unparse(out, tree);
        end_answer();
    }
}

// The library has no such form. The tools sort the names, and print each definition.
void print_long()
{
    ClassAdUnParser printer;
    printer.SetOldClassAd(true, true);
    for (const ClassAd *ad : ads) {
        std::vector<std::pair<const char *, const ExprTree *>> members;
        for (const auto &[name, tree] : *ad)
            members.emplace_back(name.c_str(), tree);
        std::sort(members.begin(), members.end(),
                  [](const auto &a, const auto &b) { return strcasecmp(a.first, b.first) < 0; });
        for (const auto &[name, tree] : members) {
            printer.Unparse(out.append(name).append(" = "), tree);
            out += '\n';
        }
        end_answer();
    }
}

void print_xml()
{
    ClassAdXMLUnParser printer;
    printer.SetCompactSpacing(false);
    print(printer, ads);
}

void parse_exprs()
{
    for (const auto &line : lines)
        answer_with(std::unique_ptr<ExprTree>(parser.ParseExpression(line, true)).get());
}

void evaluate()
{
    Value value;
    for (const ExprTree *expr : exprs) {
        for (const ClassAd *ad : ads) {
            ad->EvaluateExpr(expr, value);
            if (answering) {
                unparser.Unparse(out, value);
                end_answer();
            }
        }
    }
}

void match()
{
    MatchClassAd pair;
    const std::string rank_name = "Rank";
    for (ClassAd *job : jobs) {
        pair.ReplaceLeftAd(job);
        for (ClassAd *ad : ads) {
            pair.ReplaceRightAd(ad);
            double rank = -1;
            if (pair.symmetricMatch() && !job->EvaluateAttrNumber(rank_name, rank))
                rank = 0;
            pair.RemoveRightAd();
            if (answering)
                out += (std::ostringstream() << rank << '\f').str();
        }
        pair.RemoveLeftAd();
    }
}

const std::map<std::string, std::function<void()>> tasks = {
    {"parse-new", parse_ads<ClassAdParser>},
    {"parse-long", parse_long},
    {"parse-json", parse_ads<ClassAdJsonParser>},
    {"print-new", [] { print(unparser, ads); }},
    {"print-long", print_long},
    {"print-json", [] { print(ClassAdJsonUnParser(), ads); }},
    {"print-xml", print_xml},
    {"parse-exprs", parse_exprs},
    {"print-exprs", [] { print(unparser, exprs); }},
    {"evaluate", evaluate},
    {"match", match},
};

} // namespace

int main(int argc, char **argv)
{
    if (argc != 4 || !tasks.contains(argv[1])) {
        fputs("Usage: htcondor-classad-timer TASK INPUT ADS\n", stderr);
        return 2;
    }
    const std::string task = argv[1];
    SetOldClassAdSemantics(true);
    lines = lines_of(argv[2]);
    ads = read_ads(argv[3]);
    if (task == "match")
        jobs = read_ads(argv[2]);
    if (task == "evaluate" || task == "print-exprs")
        for (const auto &line : lines)
            exprs.push_back(parser.ParseExpression(line, true));

    double best = INFINITY;
    for (int i = 0; i < PASSES; i++) {
        clock_t began = clock();
        tasks.at(task)();
        best = std::min(best, double(clock() - began) / CLOCKS_PER_SEC);
    }
    answering = true;
    tasks.at(task)();
    printf("%g\n%s", best, out.c_str());
}
