/* An overview for people: a heading, the table, the nodes, the latest failures and any notes. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "launcher/summary.h"
#include "launcher/watch_table.h"
#include "runtime/base/printable.h"

#define LONGEST_TITLE 24
#define LONGEST_HOST 20
#define NODE_BAR 10
#define MOST_FAILURES 8
#define MOST_NOTES 12
/* What a crowded picture keeps of each list for as long as it can. */
#define FEW 3

/* How much is drawn. */
struct extent {
    bool lists_nodes;
    size_t sentence_lines;
    size_t rows;
    size_t failures;
    size_t notes;
};

static void draw_job_heading(struct canvas *canvas, const struct overview *overview)
{
    const struct headway *job = &overview->job;
    struct buffer text = {0};
    buffer_printf(&text, "job %" PRId64 " (", job->job);
    printable_append(&text, job->name ? job->name : "", MIN(LONGEST_TITLE, canvas->frame->columns / 3));
    buffer_append_text(&text, "): ");
    canvas_put(canvas, INK_BOLD, text.data);
    canvas_put(canvas, state_ink(job->state), state_name(job->state));
    buffer_clear(&text);
    if (state_is_final(job->state))
        buffer_printf(&text, ", exit status %d", overview->exit_code);
    else if (job->left_ms > FAR_OFF_MS)
        buffer_append_text(&text, ", years left");
    else if (job->left_ms)
        buffer_printf(&text, ", %s %s left", job->may_take_longer ? "at least" : "about",
                      time_left_format(job->left_ms).text);
    canvas_put(canvas, INK_PLAIN, buffer_text(&text));
    canvas_end_line(canvas);
    buffer_clear(&text);
}

static void draw_folder_heading(struct canvas *canvas, const struct overview *overview)
{
    struct progress jobs;
    struct buffer text = {0};
    for (int state = 0; state < STATE_COUNT; state++)
        jobs.indices[state] = (uint64_t)overview->rows_by_state[state];
    buffer_append_text(&text, "jobs: ");
    summary_states(&jobs, &text);
    canvas_sentence(canvas, INK_BOLD, 0, text.data, 1);
    buffer_clear(&text);
}

/* Appends "7/8 cores, 2G/16G memory". */
static void describe_use(const struct node_use *use, struct buffer *text)
{
    static const char *const names[RESOURCE_COUNT] = {"cores", "GPUs", "memory"};
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        struct quantity (*format)(int64_t) = resource == RESOURCE_MEMORY ? size_format : number_format;
        int64_t held = use->held.of[resource];
        int64_t offered = use->offered.of[resource];
        if (resource == RESOURCE_CORES || held > 0 || offered > 0)
            buffer_printf(text, "%s%s/%s %s", resource == RESOURCE_CORES ? "" : ", ",
                          held ? format(held).text : "0", format(offered).text, names[resource]);
    }
}

static void draw_node(struct canvas *canvas, const struct node_use *node, size_t id_width, size_t host_width)
{
    double held = (double)node->held.of[RESOURCE_CORES];
    double offered = (double)node->offered.of[RESOURCE_CORES];
    size_t marks = held <= 0 ? 0 : held >= offered ? NODE_BAR : MAX((size_t)(held / offered * NODE_BAR), 1);
    struct buffer text = {0};
    canvas->gap = CELL_GAP;
    canvas_cell(canvas, INK_PLAIN, number_format(node->id).text, id_width, true);
    canvas_cell(canvas, INK_PLAIN, node->host, host_width, false);
    if (node->state != NODE_LOST) {
        canvas_repeat(canvas, INK_CYAN, '>', marks);
        canvas_repeat(canvas, INK_FAINT, '.', NODE_BAR - marks);
        canvas->gap = CELL_GAP;
        describe_use(node, &text);
        canvas_put(canvas, INK_PLAIN, text.data);
        canvas->gap = CELL_GAP;
    }
    if (node->state != NODE_UP)
        canvas_put(canvas, node->state == NODE_LOST ? INK_RED : INK_YELLOW, node_state_name(node->state));
    canvas_end_line(canvas);
    buffer_clear(&text);
}

static void draw_nodes(struct canvas *canvas, const struct overview *overview, const struct extent *detail)
{
    struct buffer text = {0};
    for (enum node_state state = 0; state < NODE_STATE_COUNT; state++)
        if (overview->nodes_by_state[state] > 0)
            buffer_printf(&text, "%s %" PRId64 " %s",
                          text.length ? "," : "nodes:", overview->nodes_by_state[state],
                          node_state_name(state));
    if (text.length == 0)
        return;
    buffer_append_text(&text, "; in use: ");
    describe_use(&overview->all_nodes, &text);
    canvas_sentence(canvas, INK_BOLD, 0, text.data, detail->sentence_lines);
    buffer_clear(&text);
    if (!detail->lists_nodes || overview->node_count < 2)
        return;
    size_t id_width = 0;
    size_t host_width = 0;
    for (const struct node_use *node = overview->nodes; node < overview->nodes + overview->node_count;
         node++) {
        id_width = MAX(id_width, printable_width(number_format(node->id).text));
        host_width = MAX(host_width, MIN(printable_width(node->host), LONGEST_HOST));
    }
    for (size_t i = 0; i < overview->node_count; i++)
        draw_node(canvas, &overview->nodes[i], id_width, host_width);
}

static void draw(struct canvas *canvas, const struct overview *overview, const struct extent *detail)
{
    const struct strings *failures = &overview->failures;
    if (overview->job.job)
        draw_job_heading(canvas, overview);
    else if (overview->row_count > 0)
        draw_folder_heading(canvas, overview);
    if (overview->row_count > 0)
        headways_draw(canvas, overview, detail->rows, detail->sentence_lines);
    draw_nodes(canvas, overview, detail);
    if (detail->failures > 0)
        canvas_sentence(canvas, INK_BOLD, 0, "recent failures:", 1);
    for (size_t i = failures->count - detail->failures; i < failures->count; i++)
        canvas_sentence(canvas, INK_RED, CELL_GAP, failures->items[i], detail->sentence_lines);
    for (size_t i = 0; i < detail->notes; i++)
        canvas_sentence(canvas, INK_YELLOW, 0, overview->notes.items[i], FEW);
}

/* Gives up the least useful thing that is left. */
static bool thin_out(struct extent *detail)
{
    struct {
        size_t *amount;
        size_t floor;
    } const order[] = {{&detail->failures, FEW}, {&detail->notes, FEW},  {&detail->sentence_lines, 1},
                       {&detail->rows, FEW},     {&detail->failures, 0}, {&detail->rows, 1},
                       {&detail->notes, 1}};
    if (detail->lists_nodes && detail->failures <= FEW) {
        detail->lists_nodes = false;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (*order[i].amount > order[i].floor) {
            --*order[i].amount;
            return true;
        }
    }
    return false;
}

void picture_draw(const struct overview *overview, const struct frame *frame, struct buffer *out)
{
    struct extent detail = {true, FEW, MIN(overview->row_count, frame->lines),
                            MIN(overview->failures.count, MOST_FAILURES),
                            MIN(overview->notes.count, MOST_NOTES)};
    struct canvas canvas = {0};
    do {
        buffer_clear(&canvas.text);
        canvas = (struct canvas){frame};
        draw(&canvas, overview, &detail);
    } while (canvas.lines > frame->lines && thin_out(&detail));
    buffer_append_text(out, buffer_text(&canvas.text));
    buffer_clear(&canvas.text);
}
