#include "exec/forecast.h"

#include "os/system.h"

enum { KIND_COUNT = STEP_UPLOAD + 1, FEWEST_SAMPLES = 3 };

static double seconds_of(int64_t nanoseconds) { return (double)nanoseconds / NANOSECONDS_PER_SECOND; }

int forecast_seconds_left(Step *const *steps, size_t count, int jobs, int64_t now) {
    double spent[KIND_COUNT] = {0}, all_spent = 0, all_usual = 0, left = 0, longest = 0;
    int runs[KIND_COUNT] = {0}, samples = 0;
    for (size_t i = 0; i < count; i++) {
        const StepResult *result = steps[i]->result;
        if (result->state != STEP_DONE || !result->ran || steps[i]->traits->auxiliary) continue;
        spent[steps[i]->kind] += seconds_of(result->ended - result->began);
        runs[steps[i]->kind]++;
        all_spent += seconds_of(result->ended - result->began);
        all_usual += steps[i]->traits->seconds;
        samples++;
    }
    if (samples < FEWEST_SAMPLES || all_usual <= 0) return 0;
    for (size_t i = 0; i < count; i++) {
        const Step *step = steps[i];
        StepState state = step->result->state;
        if (state != STEP_WAITING && state != STEP_RUNNING) continue;
        double takes = runs[step->kind] ? spent[step->kind] / runs[step->kind]
                                        : step->traits->seconds * all_spent / all_usual;
        // One that has outlasted its kind is taken to be two thirds done.
        double so_far = state == STEP_RUNNING ? seconds_of(now - step->result->began) : 0;
        takes = takes > so_far ? takes - so_far : so_far / 2;
        left += takes;
        if (takes > longest) longest = takes;
    }
    return (int)(left / jobs > longest ? left / jobs : longest) + 1;
}
