#include "exec/forecast.h"

#include "os/system.h"

enum { FEWEST_SAMPLES = 3 };

static double seconds_of(int64_t nanoseconds) { return (double)nanoseconds / NANOSECONDS_PER_SECOND; }

int forecast_seconds_left(Step *const *steps, size_t count, int jobs, int64_t now) {
    double spent[STEP_KIND_COUNT] = {0}, usual[STEP_KIND_COUNT] = {0}, all_spent = 0, all_usual = 0, left = 0,
           longest = 0;
    int samples = 0;
    for (size_t i = 0; i < count; i++) {
        const StepResult *result = steps[i]->result;
        if (result->state != STEP_DONE || !result->ran || steps[i]->traits->auxiliary) continue;
        spent[steps[i]->kind] += seconds_of(result->ended - result->began);
        all_spent += seconds_of(result->ended - result->began);
        all_usual += step_seconds(steps[i]);
        usual[steps[i]->kind] += step_seconds(steps[i]);
        samples++;
    }
    if (samples < FEWEST_SAMPLES || all_usual <= 0) return 0;
    for (size_t i = 0; i < count; i++) {
        const Step *step = steps[i];
        StepState state = step->result->state;
        if (state != STEP_WAITING && state != STEP_RUNNING) continue;
        double takes = step_seconds(step) * (usual[step->kind] > 0 ? spent[step->kind] / usual[step->kind]
                                                                   : all_spent / all_usual);
        // One that has outlasted its kind is taken to be two thirds done.
        double so_far = state == STEP_RUNNING ? seconds_of(now - step->result->began) : 0;
        takes = takes > so_far ? takes - so_far : so_far / 2;
        left += takes;
        if (takes > longest) longest = takes;
    }
    return (int)(left / jobs > longest ? left / jobs : longest) + 1;
}
