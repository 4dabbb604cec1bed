/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The life of a request after its purchase. */
#include "future.h"
#include "operation.h"
#include "slice.h"

#include <string.h>

#define PROVISIONING_MS (15 * MINUTE)

static bool is(const char *status, const char *name)
{
	return !strcmp(status, name);
}

static bool is_dead(const char *status)
{
	return is(status, "CANCELLED") || is(status, "DECLINED") || is(status, "FAILED");
}

static int64_t approved_ms(const struct future *future)
{
	return future->resource.created_ms + APPROVAL_MS;
}

static int64_t delivery_ms(const struct emulator *emu, const struct future *future)
{
	return future->start_ms + emu->faults.late_ms;
}

/* Google's schema lets PROVISIONING last into the window, with the capacity already usable. */
static int64_t fulfilled_ms(const struct emulator *emu, const struct future *future)
{
	return delivery_ms(emu, future) + emu->switches[SWITCH_PROVISIONING_OVERRUN];
}

static int64_t eviction_ms(const struct emulator *emu, const struct future *future)
{
	return future->end_ms - emu->switches[SWITCH_VMS_END_EARLY];
}

static const char *forced_status(const struct emulator *emu, const struct future *future)
{
	const char *only = emu->faults.status_of;

	if (only && !is(only, future->resource.name) &&
	    !doc_is(future->body, "reservationName", only))
		return NULL;
	return emu->faults.status;
}

static const char *delivery_status(const struct emulator *emu, const struct future *future)
{
	if (!future->delivered && emu->faults.provision == 0)
		return "FAILED";
	if (!future->delivered && emu->faults.provision < future->shape.count)
		return "FAILED_PARTIALLY_FULFILLED";
	return emu->now_ms < fulfilled_ms(emu, future) && !is(future->status, "FULFILLED")
		       ? "PROVISIONING"
		       : "FULFILLED";
}

static const char *due_status(const struct emulator *emu, const struct future *future)
{
	int64_t now = emu->now_ms;

	if (future->fate && is(future->fate, "CANCELLED"))
		return future->fate;
	if (now < approved_ms(future))
		return "PENDING_APPROVAL";
	if (future->fate)
		return future->fate;
	if (forced_status(emu, future))
		return forced_status(emu, future);
	if (now < approved_ms(future) + APPROVAL_MS)
		return "APPROVED";
	if (now < future->start_ms - PROVISIONING_MS)
		return "PROCURING";
	if (!future->delivered && now < delivery_ms(emu, future))
		return "PROVISIONING";
	return delivery_status(emu, future);
}

static void set_share(struct emulator *emu, struct future *future, int64_t provisioned,
		      int64_t assured)
{
	struct reservation *reservation = future->reservation;

	reservation->shape.count += provisioned - future->provisioned;
	reservation->assured += assured - future->assured;
	future->provisioned = provisioned;
	future->assured = assured;
	reservation_refresh(emu, reservation);
	slices_wake(emu);
}

static void open_reservation(struct emulator *emu, struct future *future)
{
	json_object *doc = future->resource.doc;
	const char *name = doc_text(future->body, "reservationName");
	g_autofree char *invented = g_strdup_printf("reservation-%016" PRIx64, invent_id(emu));

	future->reservation = reservation_open(emu, future->zone, name ? name : invented,
					       &future->shape, future->end_ms);

	json_object *reservation = future->reservation->resource.doc;
	doc_pick(reservation, doc, "deploymentType", "schedulingType", "shareSettings",
		 "aggregateReservation.workloadType", NULL);
	doc_set_text(doc, "status.autoCreatedReservations.0", doc_text(reservation, "selfLink"));
	doc_set(doc, "status.lockTime", instant_utc(approved_ms(future) + APPROVAL_MS));
}

static int64_t deliverable(const struct emulator *emu, const struct future *future)
{
	if (!is(future->status, "FAILED_PARTIALLY_FULFILLED"))
		return future->shape.count;
	return emu->faults.provision < future->shape.count ? emu->faults.provision
							   : future->shape.count / 2;
}

static void supply(struct emulator *emu, struct future *future)
{
	bool partial = is(future->status, "FAILED_PARTIALLY_FULFILLED");
	bool provisioning = is(future->status, "PROVISIONING");
	bool ready = partial || is(future->status, "FULFILLED") ||
		     (provisioning && !forced_status(emu, future));
	int64_t count = future->delivered ? future->provisioned : deliverable(emu, future);

	if (!future->reservation)
		open_reservation(emu, future);
	if (ready && emu->now_ms >= delivery_ms(emu, future))
		future->delivered = true;
	if (future->delivered)
		doc_set_int64(future->resource.doc, "status.fulfilledCount", count);
	set_share(emu, future, future->delivered || provisioning ? count : 0,
		  future->delivered && !future->evicted ? count : 0);
}

static void wind_up(struct emulator *emu, struct future *future)
{
	future->over = true;
	quota_charge(emu, future->zone->region, future->quota, -1);
	if (!future->reservation)
		return;
	set_share(emu, future, 0, 0);
	reservation_close(emu, future->reservation);
}

static void plan_next_step(struct emulator *emu, struct future *future)
{
	const int64_t moments[] = {
		approved_ms(future),
		approved_ms(future) + APPROVAL_MS,
		future->start_ms - PROVISIONING_MS,
		delivery_ms(emu, future),
		fulfilled_ms(emu, future),
		eviction_ms(emu, future),
	};
	int64_t next_ms = future->end_ms;

	for (size_t i = 0; i < G_N_ELEMENTS(moments); i++)
		if (moments[i] > emu->now_ms)
			next_ms = MIN(next_ms, moments[i]);
	if (next_ms != future->next_step_ms)
		schedule(emu, next_ms, future_step, future);
	future->next_step_ms = next_ms;
}

void future_step(struct emulator *emu, void *subject)
{
	struct future *future = subject;

	if (future->over)
		return;
	future->status = due_status(emu, future);
	doc_set_text(future->resource.doc, "status.procurementStatus", future->status);
	if (is_dead(future->status) || is(future->status, "FAILED_PARTIALLY_FULFILLED"))
		future->fate = future->status;
	/* No status says that a request has ended. */
	if (is_dead(future->status) || emu->now_ms >= future->end_ms) {
		wind_up(emu, future);
		return;
	}
	if (future->delivered && !future->evicted && emu->now_ms >= eviction_ms(emu, future)) {
		future->evicted = true;
		reservation_end_vms(emu, future->reservation);
	}
	if (!is(future->status, "PENDING_APPROVAL"))
		supply(emu, future);
	plan_next_step(emu, future);
}

void futures_review(struct emulator *emu)
{
	for (unsigned i = 0; i < emu->purchases->len; i++)
		future_step(emu, emu->purchases->pdata[i]);
}

static void refuse_change(struct call *call, const char *type, const char *why)
{
	bool by_operation = call->emu->switches[SWITCH_LATE_CANCEL] == LATE_CANCEL_OPERATION;

	refuse(call, by_operation ? REFUSE_CONDITION : REFUSE_INVALID,
	       "Cannot %s the future reservation '%s': %s.", type, call->name, why);
	if (by_operation)
		operation_reply_failure(call, type, call->name);
}

static bool may_cancel_now(const struct emulator *emu, const struct future *future)
{
	int64_t ahead_ms = future->start_ms - emu->now_ms;

	return ahead_ms > 30 * DAY ||
	       (ahead_ms >= 96 * HOUR && emu->now_ms <= approved_ms(future) + DAY);
}

static void finish_cancel(struct emulator *emu, void *subject)
{
	struct future *future = subject;

	future->fate = "CANCELLED";
	future_step(emu, future);
}

void future_cancel(struct call *call)
{
	struct future *future = call_target(call);

	if (!future)
		return;
	if (!is(future->status, "PROCURING"))
		refuse_change(call, "cancel", "its status is not PROCURING");
	else if (!may_cancel_now(call->emu, future))
		refuse_change(call, "cancel", "the time for that has passed");
	else
		operation_reply(call, "cancel", &future->resource, finish_cancel);
}

void future_delete(struct call *call)
{
	struct future *future = call_target(call);

	if (!future)
		return;
	if (is(future->status, "CANCELLED") || call->emu->now_ms >= future->end_ms)
		operation_reply(call, "delete", &future->resource, resource_delete);
	else
		refuse_change(call, "delete", "it has neither been cancelled nor ended");
}
