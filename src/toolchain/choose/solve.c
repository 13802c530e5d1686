#include "toolchain/choose/solve.h"

// `toolkit` is NULL for a build without CUDA.
static SolverAnswer judge_compiler(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                                   const Toolkit *toolkit, const CompilerCandidate *candidate) {
    const HostCompiler *compiler = candidate->facts;
    if (!pin_admits_compiler(&constraints->compiler, candidate)) return UNSOLVABLE;
    if (!compiler) return WANT_COMPILER_FACTS;
    if (compiler_objection(arena, inventory, constraints, compiler).code) return UNSOLVABLE;
    if (!toolkit || !constraints->compiles_cuda) return SOLVED;
    if (pair_objection(arena, inventory, constraints, toolkit, compiler).code) return UNSOLVABLE;
    const Trial *trial = trial_of(inventory, toolkit, compiler, constraints->trial);
    if (!constraints->confirms && !pair_is_risky(constraints, toolkit, compiler))
        return trial ? SOLVED : WANT_KNOWN_TRIAL;
    return trial && trial->ran ? SOLVED : WANT_TRIAL;
}

static SolverAnswer solve_compiler(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                                   const Toolkit *toolkit, bool allow_drawback, Solution *solution) {
    EACH(i, inventory->compilers) {
        const CompilerCandidate *candidate = &inventory->compilers.items[i];
        SolverAnswer answer = judge_compiler(arena, inventory, constraints, toolkit, candidate);
        const char *drawback =
            answer == SOLVED ? pair_drawback(arena, inventory, constraints, toolkit, candidate->facts) : NULL;
        if (answer == UNSOLVABLE || (drawback && !allow_drawback)) continue;
        if (drawback) strs_add(arena, &solution->fit.notes, drawback);
        solution->compiler = i;
        return answer;
    }
    bool only_named = constraints->compiler.origin && !constraints->compiler.family;
    return inventory->has_all_compilers || only_named ? UNSOLVABLE : WANT_ALL_COMPILERS;
}

typedef enum { NO_DRAWBACK, TOOLKIT_DRAWBACK, ANY_DRAWBACK } Tolerance;

static Solution solve_toolkit(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                              Tolerance tolerance) {
    EACH(i, inventory->toolkits) {
        const ToolkitCandidate *candidate = &inventory->toolkits.items[i];
        Solution solution = {.answer = WANT_TOOLKIT_FACTS, .toolkit = i};
        if (!pin_admits_toolkit(&constraints->toolkit, candidate)) continue;
        if (!candidate->facts) return solution;
        solution.fit = toolkit_fit(arena, inventory, constraints, candidate->facts);
        if (solution.fit.objection.code || (solution.fit.drawback && tolerance == NO_DRAWBACK)) continue;
        solution.answer = solve_compiler(arena, inventory, constraints, candidate->facts,
                                         tolerance == ANY_DRAWBACK, &solution);
        if (solution.answer != UNSOLVABLE) return solution;
    }
    bool only_named = constraints->toolkit.origin && !constraints->toolkit.version_parts;
    return (Solution){.answer = inventory->has_all_toolkits || only_named ? UNSOLVABLE : WANT_ALL_TOOLKITS};
}

Solution solve(Arena *arena, const Inventory *inventory, const Constraints *constraints) {
    Solution solution = {.answer = UNSOLVABLE};
    if (!constraints->uses_cuda)
        solution.answer = solve_compiler(arena, inventory, constraints, NULL, false, &solution);
    for (int tolerance = NO_DRAWBACK;
         constraints->uses_cuda && tolerance <= ANY_DRAWBACK && solution.answer == UNSOLVABLE; tolerance++)
        solution = solve_toolkit(arena, inventory, constraints, (Tolerance)tolerance);
    return solution;
}
