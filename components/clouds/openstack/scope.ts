import type { OpenStackSettings } from "../../../core/clouds/openstack";
import type { MachineRequest } from "../site";
import type { SiteScope } from "../site-scope";

export type Scope = SiteScope<OpenStackSettings>;
export type Request = MachineRequest<OpenStackSettings>;
