// Who did what to a campaign.

import { campaignUrl, keepCurrent } from "./api.js";
import { Changes } from "./changes.js";
import { html, show } from "./view.js";

const changes = new Changes(`${campaignUrl()}/history`);

show(() => html`<section><h2>Who did what</h2>${changes.view()}</section>`);
keepCurrent(() => changes.load());
